"""Encoder, dropout, decoder, dropout, head. Only what follows the first dropout runs per path."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..draws import Draws, capped, dropout_mask, normal
from ..recipe import Sampler
from .config import Config
from .features import LATEST, Cut, Features
from .linear import LinearForecast
from .noise import SLOPES, Memory, NoiseShape

_TARGET_CODE = 4


class Outlook(NamedTuple):
    """What all paths share. A value is `level + spread * (linear + unit * (shift + scale * noise))`."""

    level: Tensor  # (n, 1), float64
    spread: Tensor  # (n, 1), float64
    linear: Tensor  # (horizon, n, 1)
    unit: Tensor  # (horizon, n, 1)
    log_slopes: Tensor  # (horizon, n, SLOPES)
    code: Tensor  # (horizon, n, code), the decoder's input


class BayesianLSTM(Sampler):
    targets: Tensor
    others: Tensor
    known: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config, config.window, needs_end=bool(config.waves))
        self.context, self.leads, self.dropout = config.context, config.leads, config.dropout
        self.code_size, self.decoder_units = 2 * config.decoder_units, config.decoder_units
        self.mask_size, self.target_count = self.code_size + self.decoder_units, len(config.targets)
        self.steps_taken, self.overfitted = 0, False
        for name, columns in (
            ("targets", config.targets),
            ("others", config.past + config.peers),
            ("known", config.known),
        ):
            self.register_buffer(name, torch.tensor(columns, dtype=torch.int64))
        self.features = features = Features(config)
        self.linear = LinearForecast(config, features)
        self.identity = nn.Embedding(self.target_count, _TARGET_CODE)
        self.outset_count = LATEST + features.misfit_count
        self.blurred = _blurred_inputs(config, features)
        inputs = len(self.blurred)
        self.encoder = nn.LSTM(inputs, config.encoder_units, config.encoder_layers)
        self.bridge = nn.Linear(config.encoder_units, self.code_size)
        # The bridge has the bias. One here would nearly double the decoder's time on onnxruntime.
        self.decoder = nn.LSTM(self.code_size, config.decoder_units, config.decoder_layers, bias=False)
        self.head = nn.Linear(config.decoder_units, 2, bias=False)
        self.noise_head = nn.Linear(config.encoder_units + inputs, SLOPES)
        self.noise_shape, self.memory = NoiseShape(), Memory(config)
        with torch.no_grad():
            self.identity.weight *= 0.1
            self.head.weight *= 0.1
            self.noise_head.weight.zero_()
            self.noise_head.bias.zero_()
            first = 3 + self.outset_count  # past columns start with no say
            self.encoder.get_parameter("weight_ih_l0")[:, first : first + features.past] = 0

    def encode(self, cut: Cut, steps: Tensor, blur: Tensor | None = None) -> Outlook:
        """Run over the context and on through the horizon, where the linear forecast stands for readings."""
        leads = capped(steps, self.leads - 1)
        seen = self.features(cut, steps)
        linear, unit = self.linear(seen, cut.target, leads)
        ordinal = (leads.float() + 1.0).unsqueeze(1)
        # How things stand at the origin fades with the lead, or the network would know each origin by it.
        outset = torch.cat([seen.latest, 0.5 * seen.misfit], 1).unsqueeze(1) / ordinal
        after = torch.cat([linear, 0.5 * torch.log(ordinal) + 0.0 * linear, outset], 2)
        after = nn.functional.pad(after, [1, self.features.past])
        before = nn.functional.pad(seen.readings, [0, 1 + self.outset_count])
        if self.features.past > 0:
            before = torch.cat([before, seen.past], 2)
        fixed = torch.cat([0.5 * seen.fullness, self.identity(cut.target)], 1)
        fixed = fixed.unsqueeze(1) + 0.0 * seen.hints[..., :1]
        inputs = torch.cat([torch.cat([before, after], 1), seen.guides, seen.hints, fixed], 2)
        inputs = inputs.clamp(-6.0, 6.0).transpose(0, 1)
        if blur is not None:
            inputs = inputs + blur
        hidden = self.encoder(inputs)[0][self.context :]
        log_slopes = self.noise_head(torch.cat([hidden, inputs[self.context :]], 2)).clamp(-12.0, 8.0)
        linear, unit = linear.transpose(0, 1), unit.transpose(0, 1)
        return Outlook(seen.level, seen.spread, linear, unit, log_slopes, self.bridge(hidden))

    def decode(self, outlook: Outlook, mask: Tensor, noise: Tensor) -> Tensor:
        """Values in the window's units. mask: (n, paths or 1, mask_size); noise: (horizon, n, paths)."""
        code = outlook.code.unsqueeze(2) * mask[..., : self.code_size]
        kept = mask[..., self.code_size :].reshape(-1, self.decoder_units)
        hidden = (self.decoder(code.flatten(1, 2))[0] * kept).reshape(-1, self.decoder_units)
        head = torch.matmul(self.head.weight, hidden.t()).reshape(2, -1, mask.shape[0], mask.shape[1])
        return outlook.linear + outlook.unit * (head[0] + torch.exp(head[1]) * noise)

    def forward(
        self, history: Tensor, end: Tensor, future: Tensor, state: Tensor, draws: Draws
    ) -> list[Tensor]:
        count, steps, width = self.target_count, draws.steps, self.mask_size
        pairs = torch.arange(history.shape[0] * count, device=history.device)
        series = pairs if count == 1 else torch.div(pairs, count, rounding_mode="trunc")
        recent = history[:, -self.context :]
        cut = Cut(
            history.index_select(2, self.targets).transpose(1, 2).reshape(-1, self.window),
            recent.index_select(2, self.others).index_select(0, series),
            torch.cat([recent.index_select(2, self.known), future], 1).index_select(0, series),
            end.index_select(0, series),
            pairs - series * count,
        )
        outlook = self.encode(cut, steps)
        # One mask a path, for all its steps and targets: a path is one draw of the weights.
        mask = dropout_mask(draws, 0, width, self.dropout).transpose(1, 2).index_select(0, series)
        z = self.memory(normal(draws, 1, steps, count), steps, capped(steps, self.leads - 1))
        noise = self.noise_shape(outlook.log_slopes, z.flatten(0, 1).transpose(0, 1)) * draws.noise
        values = self.decode(outlook, mask, noise).double() * outlook.spread + outlook.level
        return [values.reshape(steps.shape[0], -1, count, draws.noise.shape[0])]


def _blurred_inputs(config: Config, features: Features) -> Tensor:
    """For each of the encoder's inputs, 1 if training blurs it: those that could tell which row this is."""
    seasonal, known = 3 * len(config.seasons), len(config.known)
    groups = [
        (3 + LATEST + features.misfit_count + features.past, 0),
        *[(seasonal, 1), (known, 0)],  # guides
        *[(1, 0), (seasonal, 1), (known, 0), (2 * len(config.waves), 1)],  # hints
        (1 + _TARGET_CODE, 0),
    ]
    return torch.cat([torch.full((count,), float(blurred)) for count, blurred in groups])
