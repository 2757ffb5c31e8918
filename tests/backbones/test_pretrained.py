import pytest
import safetensors.torch
import timm
import torch
from torch.nn import functional as F

from fsrs_core import FewShotClassifier
from fsrs_core.backbones import DEFAULT_BACKBONE, create_backbone
from fsrs_core.errors import DownloadError, ModelError


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit", "test_convnext"])
@torch.no_grad()
def test_a_local_timm_file_gives_that_networks_features(architecture, tmp_path, support_dir):
    network = timm.create_model(architecture, num_classes=0).eval()
    safetensors.torch.save_model(network, file := tmp_path / "weights.safetensors")
    backbone = create_backbone(name := f"{architecture}@{file}")
    images = torch.rand(2, 3, backbone.image_size, backbone.image_size)
    maps = backbone(images)
    assert torch.allclose(maps.pooled, network(backbone.normalise(images)), atol=1e-4)
    assert tuple(layer.shape[1] for layer in maps.layers) == backbone.widths
    model = FewShotClassifier(backbone=name).fit(support_dir)
    model.save(tmp_path / "model.fsrs")
    assert FewShotClassifier.load(tmp_path / "model.fsrs").digest == model.digest


def test_a_file_that_holds_no_weights_is_named(tmp_path):
    (file := tmp_path / "notes.pt").write_text("not weights")
    with pytest.raises(ModelError, match=r"notes\.pt is damaged"):
        create_backbone(str(file))


def test_a_failed_download_says_what_else_can_be_used(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(DownloadError, match=r"--backbone PATH.*--backbone offline"):
        create_backbone(DEFAULT_BACKBONE)


@pytest.mark.real_data
@torch.no_grad()
def test_the_default_backbone_equals_open_clips_own(real_data):
    import open_clip
    from PIL import Image

    model, _, transform = open_clip.create_model_and_transforms(DEFAULT_BACKBONE)
    backbone, file = create_backbone(), sorted((real_data / "ucm/harbor").iterdir())[0]
    pixels = transform(Image.open(file))[None]
    ours = backbone(pixels * backbone.std + backbone.mean).pooled
    assert torch.allclose(ours, model.eval().encode_image(pixels), atol=1e-3)
    texts = ["boats", "a harbor seen from very far above"]
    theirs = model.encode_text(open_clip.get_tokenizer(DEFAULT_BACKBONE)(texts))
    assert torch.allclose(backbone.text_encoder(texts), F.normalize(theirs), atol=1e-4)
