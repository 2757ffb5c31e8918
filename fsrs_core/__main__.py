from fsrs_core.cli import main

main()
