import threading

from fsrs_core.errors import FsrsError
from fsrs_core.progress import report
from fsrs_core.project import DEVICE, Jobs


def ended(job):
    assert job.finished.wait(30)
    return job.state


def test_jobs_on_one_device_run_in_turn_while_others_go_on():
    jobs, release, order = Jobs(), threading.Event(), []
    jobs.start("a", "train", "", lambda: (release.wait(), order.append(1)), [DEVICE])
    second = jobs.start("b", "train", "", lambda: order.append(2), [DEVICE])
    assert ended(jobs.start("b", "intake", "", lambda: None)) == "done"
    assert second.state == "waiting"
    release.set()
    assert (ended(second), order) == ("done", [1, 2])


def test_a_waiting_job_is_cancelled_at_once_and_lets_no_later_one_jump_the_queue():
    jobs, release, ran = Jobs(), threading.Event(), []
    jobs.start("a", "train", "", release.wait, [DEVICE])
    second, third = (jobs.start("a", "train", "", lambda: ran.append(1), [DEVICE]) for _ in "12")
    jobs.cancel(second)
    assert (ended(second), third.state, ran) == ("cancelled", "waiting", [])
    release.set()
    assert ended(third) == "done"


def test_a_running_job_stops_at_its_next_report_and_keeps_its_curves():
    jobs, reported, go_on = Jobs(), threading.Event(), threading.Event()

    def work():
        report("Tuning", 1, 3, {"loss": 0.5, "diverged": float("nan")})
        reported.set()
        go_on.wait()
        report("Tuning", 2, 3, {"loss": 0.25})

    job = jobs.start("a", "train", "", work)
    reported.wait()
    jobs.cancel(job)
    go_on.set()
    assert (ended(job), job.curves) == ("cancelled", {"loss": [(1, 0.5)]})


def test_a_failure_becomes_a_message_and_frees_the_device():
    def refuse():
        raise FsrsError("No chips.")

    jobs = Jobs()
    failed = [jobs.start("a", "train", "", work, [DEVICE]) for work in (refuse, lambda: 1 / 0)]
    assert [ended(job) for job in failed] == ["failed"] * 2
    assert failed[0].message == "No chips."
    assert "ZeroDivisionError" in failed[1].message
