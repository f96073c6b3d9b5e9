"""The bottleneck network, as PyTorch trains it: a factorised time-delay network with shortcuts."""

import torch
from torch import Tensor, nn

from recipes.english.bootstrap import WIDE_BAND
from recipes.english.scenes.maker import LEFT, RIGHT

WIDTH, NARROW, BOTTLENECK = 256, 64, 48
OFFSETS = (
    (-1, 0, 1),
    (-1, 0, 1),
    (-2, -1, 0),
    (-2, 0, 2),
    (-4, -2, 0),
    (-3, 0, 3),
    (-6, -3, 0),
    (-12, -6, 0),
)
"""The frames that each block splices. They look 7 frames ahead in all, and 31 back."""
INPUT_MEAN, INPUT_DEVIATION = -7.0, 3.0


class Block(nn.Module):
    def __init__(self, offsets: tuple[int, ...]) -> None:
        super().__init__()
        self.offsets = offsets
        self.down = nn.Linear(WIDTH, NARROW, bias=False)
        self.norm = nn.BatchNorm1d(NARROW, affine=False, momentum=0.02)
        self.up = nn.Linear(len(offsets) * NARROW, WIDTH)

    def forward(self, frames: Tensor) -> Tensor:
        """Frames are by time, scene and unit. As in a stream, the first and last are repeated."""
        narrow = self.norm(self.down(frames.flatten(0, 1))).unflatten(0, frames.shape[:2])
        before, after = -self.offsets[0], self.offsets[-1]
        ends = narrow[:1].expand(before, -1, -1), narrow[-1:].expand(after, -1, -1)
        padded = torch.cat([ends[0], narrow, ends[1]])
        spliced = torch.cat([padded[before + n :][: len(frames)] for n in self.offsets], dim=2)
        return frames + self.up(spliced).relu()


class Network(nn.Module):
    """Each state is a Gaussian of unit variance in the bottleneck."""

    def __init__(self, states: int) -> None:
        super().__init__()
        self.first = nn.Linear((LEFT + 1 + RIGHT) * WIDE_BAND.channels, WIDTH)
        self.blocks = nn.Sequential(*map(Block, OFFSETS))
        self.last = nn.Linear(WIDTH, BOTTLENECK, bias=False)
        self.norm = nn.BatchNorm1d(BOTTLENECK, momentum=0.02)
        self.means = nn.Parameter(0.1 * torch.randn(states, BOTTLENECK))

    def forward(self, inputs: Tensor) -> Tensor:
        """From inputs by scene and time to features by scene and time."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            scaled = ((inputs - INPUT_MEAN) / INPUT_DEVIATION).transpose(0, 1).contiguous()
            features = self.last(self.blocks(self.first(scaled).relu())).transpose(0, 1)
        return self.norm(features.float().flatten(0, 1)).unflatten(0, inputs.shape[:2])
