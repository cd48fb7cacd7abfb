import pytest

torch = pytest.importorskip("torch")
from train.networks import CropAndFlip, network_in_network, small_network  # noqa: E402


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32)])
@pytest.mark.parametrize("make", [network_in_network, small_network])
def test_networks_map_pixels_to_logits(make, shape):
    assert make(shape, 10, margin=2, flip=True)(torch.zeros(2, *shape)).shape == (2, 10)


@pytest.mark.parametrize("flip", [False, True])
def test_augmentation_gives_every_shift_and_mirror_but_only_in_training(flip):
    torch.manual_seed(0)
    image = torch.arange(1.0, 25).reshape(2, 3, 4)
    padded = torch.nn.functional.pad(image, [1] * 4)
    expected = [padded[:, top : top + 3, left : left + 4] for top in range(3) for left in range(3)]
    expected += [crop.flip(2) for crop in expected if flip]
    layer, batch = CropAndFlip(1, flip=flip), image.expand(300, -1, -1, -1)
    assert torch.equal(layer(batch).unique(dim=0), torch.stack(expected).unique(dim=0))
    assert torch.equal(layer.eval()(batch), batch)
