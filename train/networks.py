"""The members' networks. Each takes raw pixels, so that no scaling is fitted on the whole training set."""

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]
"""An image's channels, height and width."""


class Scale(nn.Module):
    """Bytes to the range -1 to 1."""

    stackable = True

    def forward(self, images: Tensor) -> Tensor:
        return images / 127.5 - 1


class CropAndFlip(nn.Module):
    """While training, shift each image by up to `margin` pixels and, with `flip`, mirror half of them."""

    stackable = True

    def __init__(self, margin: int, *, flip: bool) -> None:
        super().__init__()
        self.margin, self.flip = margin, flip

    def extra_repr(self) -> str:
        return f"margin={self.margin}, flip={self.flip}"

    def forward(self, images: Tensor) -> Tensor:
        if not (self.training and (self.margin or self.flip)):
            return images
        count, device = len(images), images.device
        padded = nn.functional.pad(images, [self.margin] * 4)
        top, left = torch.randint(2 * self.margin + 1, (2, count, 1), device=device)
        rows = top + torch.arange(images.shape[2], device=device)
        columns = left + torch.arange(images.shape[3], device=device)
        if self.flip:
            columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
        return padded.take_along_dim(rows[:, None, :, None], 2).take_along_dim(columns[:, None, None, :], 3)


class GlobalAverage(nn.Module):
    """As `AdaptiveAvgPool2d(1)`, whose gradient is not deterministic on CUDA."""

    stackable = True

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


def network_in_network(shape: Shape, n_classes: int, *, margin: int = 0, flip: bool = False) -> nn.Module:
    """Network-in-Network (Lin, Chen and Yan, 2014), with batch normalisation. About a million weights."""

    def block(kernel: int, *widths: int) -> list[nn.Module]:
        layers: list[nn.Module] = []
        for size, inputs, outputs in zip((kernel, 1, 1), widths, widths[1:], strict=False):
            convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        return layers

    return nn.Sequential(
        CropAndFlip(margin, flip=flip),
        Scale(),
        *block(5, shape[0], 192, 160, 96),
        nn.MaxPool2d(3, stride=2, padding=1),
        *block(5, 96, 192, 192, 192),
        nn.AvgPool2d(3, stride=2, padding=1),
        *block(3, 192, 192, 192, 192),
        GlobalAverage(),
        nn.Linear(192, n_classes),
    )


def small_network(shape: Shape, n_classes: int, *, margin: int = 0, flip: bool = False) -> nn.Module:
    """Two strided convolutions and a linear layer, for a CPU. About 17,000 weights on MNIST."""
    features = nn.Sequential(
        nn.Conv2d(shape[0], 16, 5, stride=2),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 32, 4, stride=2),
        nn.ReLU(inplace=True),
        nn.Flatten(),
    )
    width = features(torch.zeros(1, *shape)).shape[1]
    return nn.Sequential(CropAndFlip(margin, flip=flip), Scale(), features, nn.Linear(width, n_classes))
