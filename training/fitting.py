"""Fitting the perceptrons and the network with PyTorch, and writing them as the recogniser reads them."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from training.harvest import LEVELS_PER_UNIT
from training.truth import CLUTTER, KIN, SAME, UNSURE
from vitrail.recognition.verify.comparison import CHANNELS, OVERVIEWS
from vitrail.recognition.verify.network import LAYERS
from vitrail.recognition.verify.refinement import CHECKED
from vitrail.recognition.verify.scoring import graph_terms

HIDDEN = 48  # units in each layer of a perceptron
HEAD = 64
KIN_PROMISE = 0.15  # A look-alike marks a place that is worth a second look.
BARE_SHARE = 0.2  # of poses that are shown without the graph's terms, as a tracker's come
GRAPH_TERMS = len(graph_terms(np.zeros(0, CHECKED)))
BATCH = 128
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
KIN_LOSS = 0.3
EASY_LOSS = 0.02  # A pair that is learned this well is shown less often, and counts more when it is.
EASY_SHARE = 0.25


def _standardised(first, mean, deviation):
    """A linear layer's weight and bias, for inputs that are not standardised."""
    weight = first.weight.detach().numpy().T / deviation[:, None]
    return weight, first.bias.detach().numpy() - mean @ weight


def _exported(name, layers, mean, deviation):
    linear = [layer for layer in layers if isinstance(layer, nn.Linear)]
    pairs = [_standardised(linear[0], mean, deviation)]
    pairs += [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in linear[1:]]
    return {
        f"{name}.{depth}.{kind}": values
        for depth, pair in enumerate(pairs)
        for kind, values in zip(("weight", "bias"), pair, strict=True)
    }


def fit_perceptron(name, inputs, labels, steps):
    """The weights of screening or of triage."""
    torch.manual_seed(0)
    inputs = inputs[labels != UNSURE]
    labels = labels[labels != UNSURE]
    mean = inputs.mean(0)
    deviation = inputs.std(0) + 0.05
    targets = torch.tensor(
        np.select([labels == SAME, labels == KIN], [1, KIN_PROMISE], 0), dtype=torch.float32
    )
    inputs = torch.tensor((inputs - mean) / deviation)
    bare = torch.tensor(-mean / deviation)[-GRAPH_TERMS:]
    layers = nn.Sequential(
        nn.Linear(len(mean), HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1)
    )
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (1024,))
        batch = inputs[rows]
        batch[: round(BARE_SHARE * len(rows)), -GRAPH_TERMS:] = bare
        batch += 0.1 * torch.randn_like(batch)  # Real pictures do not measure quite as drawn ones.
        _descend(
            optimiser,
            schedule,
            functional.binary_cross_entropy_with_logits(layers(batch)[:, 0], targets[rows]),
        )
    return _exported(name, layers, mean, deviation)


def _descend(optimiser, schedule, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()


class Network(nn.Module):
    """`network.LAYERS` on the overview and on the close-up, and a head on both and on the terms."""

    def __init__(self, terms):
        super().__init__()
        inputs = [CHANNELS] + [layer.channels for layer in LAYERS]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(count, layer.channels, layer.side, layer.stride, int(layer.side > 1), bias=False)
            for count, layer in zip(inputs, LAYERS, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.channels) for layer in LAYERS)
        self.pools = 4 * sum(layer.channels for layer in LAYERS if layer.pooled)
        self.head = nn.Sequential(nn.Linear(self.pools + terms, HEAD), nn.ReLU(), nn.Linear(HEAD, 2))

    def forward(self, overview, close_up, terms):
        pictures = [overview, close_up]
        pools = [[], []]
        for layer, convolution, norm in zip(LAYERS, self.convolutions, self.norms, strict=True):
            # Both are normalised together, as one row of pixels, since they will share the folded weights.
            outputs = [convolution(picture).permute(0, 2, 3, 1) for picture in pictures]
            pixels = torch.cat([output.flatten(1, 2) for output in outputs], 1)
            pixels = functional.relu(norm(pixels[:, None].permute(0, 3, 1, 2)), inplace=True).permute(
                0, 2, 3, 1
            )[:, 0]
            parts = pixels.split([output.shape[1] * output.shape[2] for output in outputs], 1)
            pictures = [
                part.reshape(output.shape).permute(0, 3, 1, 2)
                for part, output in zip(parts, outputs, strict=True)
            ]
            for pool, picture in zip(pools, pictures, strict=True):
                if layer.pooled:
                    pool += [
                        picture.mean((2, 3)),
                        functional.max_pool2d(picture, picture.shape[2:]).flatten(1),
                    ]
        return self.head(torch.cat([*pools[0], *pools[1], terms], 1))

    def exported(self, mean, deviation):
        """The arrays of the trunk, with its normalisation folded in, and of the head."""
        arrays = {}
        for index, (convolution, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
            arrays[f"trunk.{index}.weight"] = (convolution.weight.permute(2, 3, 1, 0) * gain).detach().numpy()
            arrays[f"trunk.{index}.bias"] = (norm.bias - norm.running_mean * gain).detach().numpy()
        mean = np.r_[np.zeros(self.pools), mean]
        return arrays | _exported("head", self.head, mean, np.r_[np.ones(self.pools), deviation])


def _batches(rng, rows, shapes):
    """Rows in batches of one shape of overview, shuffled."""
    batches = []
    for shape in range(len(OVERVIEWS)):
        own = rng.permutation(rows[shapes[rows] == shape])
        batches += [own[start : start + BATCH] for start in range(0, len(own) - BATCH // 4, BATCH)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _picture(rng, values):
    """A batch of kept comparisons, flipped at random, as the network takes it."""
    picture = torch.from_numpy(values).flip([axis for axis in (1, 2) if rng.random() < 0.5])
    if picture.shape[1] == picture.shape[2] and rng.random() < 0.5:
        picture = picture.transpose(1, 2).contiguous()
    return picture.to(torch.bfloat16).mul_(1 / LEVELS_PER_UNIT).permute(0, 3, 1, 2)


def fit_network(pairs, steps):
    """The weights of the trunk and the head, from harvested pairs."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    mean = pairs["terms"].mean(0)
    deviation = pairs["terms"].std(0) + 0.05
    terms = torch.tensor((pairs["terms"] - mean) / deviation)
    targets = torch.tensor(np.c_[pairs["label"] == SAME, pairs["label"] != CLUTTER], dtype=torch.float32)
    network = Network(len(mean)).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    losses = np.full(len(targets), 1.0, np.float32)
    step = 0
    while step < steps:
        shares = np.where(losses < EASY_LOSS, EASY_SHARE, 1).astype(np.float32)
        for rows in _batches(rng, np.flatnonzero(rng.random(len(shares)) < shares), pairs["shape"])[
            : steps - step
        ]:
            overview = pairs["overview"][rows].reshape(
                len(rows), *OVERVIEWS[pairs["shape"][rows[0]]], CHANNELS
            )
            noisy = terms[rows] + 0.3 * torch.randn(len(rows), len(mean))  # so that the pictures decide
            with torch.autocast("cpu", torch.bfloat16):
                logits = network(_picture(rng, overview), _picture(rng, pairs["close_up"][rows]), noisy)
            each = functional.binary_cross_entropy_with_logits(
                logits.float(), targets[rows], reduction="none"
            )
            losses[rows] = each[:, 0].detach().numpy()
            _descend(
                optimiser, schedule, (each @ torch.tensor([1, KIN_LOSS]) / torch.tensor(shares[rows])).mean()
            )
            step += 1
        print(f"step {step} of {steps}: loss {losses.mean():.3f}", flush=True)
    return network.exported(mean, deviation)
