"""Tiny untrained networks with the kinds of layer that RTMPose and YOLOX have, exported as theirs are."""

import warnings

import torch
from torch import nn
from torch.nn import functional


def _block(inputs, outputs, kernel=3, stride=1, groups=1):
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


def _pyramid(x):
    return torch.cat([x, functional.max_pool2d(x, 5, 1, 2)], dim=1)


class MiniRtmPose(nn.Module):
    """A trunk with channel attention, then a scale norm and a gated attention unit over the joints."""

    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(
            _block(3, 8, stride=2), _block(8, 8, 5, 2, groups=8), _block(8, 8, 1), nn.BatchNorm2d(8)
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.joints, self.mix = nn.Conv2d(16, 17, 7, padding=3), nn.Linear(16 * 16, 40, bias=False)
        self.gains = nn.Parameter(torch.rand(2, 8))
        self.x, self.y = nn.Linear(16, 128), nn.Linear(16, 128)

    def forward(self, images):
        maps = self.trunk(images)
        tokens = self.joints(_pyramid(maps * self.gate(maps))).flatten(2)
        tokens = tokens / (torch.norm(tokens, dim=2, keepdim=True) / 16).clamp(min=1e-5)
        gate, values, base = functional.silu(self.mix(tokens)).split([16, 16, 8], dim=2)
        queries, keys = (base.unsqueeze(2) * self.gains[None, None]).unbind(2)
        tokens = gate * torch.bmm(torch.bmm(queries, keys.permute(0, 2, 1)).relu().square(), values)
        return self.x(tokens), self.y(tokens)


class MiniYolox(nn.Module):
    """Space to depth, two levels joined by upsampling, and a flattened head on each."""

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = _block(12, 8, stride=2), _block(8, 4, stride=2)
        self.heads = nn.ModuleList([nn.Conv2d(16, 7, 1), nn.Conv2d(8, 7, 1)])

    def forward(self, images):
        fine = self.fine(torch.cat([images[..., y::2, x::2] for x in (0, 1) for y in (0, 1)], dim=1))
        coarse = _pyramid(self.coarse(fine))
        fine = torch.cat([functional.interpolate(coarse, scale_factor=2), fine], dim=1)
        levels = [head(maps) for head, maps in zip(self.heads, (fine, coarse), strict=True)]
        levels = [torch.cat([each[:, :4], each[:, 4:].sigmoid()], dim=1).flatten(2) for each in levels]
        return torch.cat(levels, dim=2).permute(0, 2, 1)


def export(module, path, opset):
    torch.manual_seed(0)
    options = {"input_names": ["input"], "dynamic_axes": {"input": {0: "batch"}}, "opset_version": opset}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the older exporter is deprecated, and is what made the real files
        torch.onnx.export(module().eval(), torch.zeros(1, 3, 64, 64), path, dynamo=False, **options)
    return path
