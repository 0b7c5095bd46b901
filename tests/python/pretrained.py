"""Pretrained models from Hugging Face, as modules that take plain tensors and return one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download


def token_inputs(config, batch, length, random):
    """Row 0 is full, and each later row has more padding on its right."""
    lengths = torch.tensor([max(1, length - row * length // batch) for row in range(batch)])
    mask = (torch.arange(length) < lengths[:, None]).long()
    ids = torch.randint(config.vocab_size, (batch, length), generator=random)
    return {"input_ids": ids * mask, "attention_mask": mask}


def sentence_pair_inputs(config, batch, length, random):
    inputs = token_inputs(config, batch, length, random)
    return inputs | {"token_type_ids": (torch.arange(length) > length // 2) * inputs["attention_mask"]}


def image_inputs(config, batch, _length, random):
    return {"pixel_values": torch.randn(batch, config.num_channels, 224, 224, generator=random)}


def speech_inputs(config, batch, _length, random):
    frames = 2 * config.max_source_positions
    return {"input_features": torch.rand(batch, config.num_mel_bins, frames, generator=random) * 2 - 1}


@dataclass(frozen=True)
class Source:
    repository: str
    auto_class: str
    make_inputs: Callable
    output_name: str
    part: str = ""
    settings: dict = field(default_factory=dict)


SOURCES = {
    "all-MiniLM-L6-v2": Source(
        "sentence-transformers/all-MiniLM-L6-v2", "AutoModel", sentence_pair_inputs, "last_hidden_state"
    ),
    "bert-base-uncased": Source(
        "google-bert/bert-base-uncased", "AutoModel", sentence_pair_inputs, "last_hidden_state"
    ),
    "distilgpt2": Source(
        "distilbert/distilgpt2", "AutoModelForCausalLM", token_inputs, "logits", settings={"use_cache": False}
    ),
    "resnet-50": Source("microsoft/resnet-50", "AutoModelForImageClassification", image_inputs, "logits"),
    "vit-base-patch16-224": Source(
        "google/vit-base-patch16-224", "AutoModelForImageClassification", image_inputs, "logits"
    ),
    "whisper-tiny-encoder": Source(
        "openai/whisper-tiny", "AutoModel", speech_inputs, "last_hidden_state", part="encoder"
    ),
}
NAMES = list(SOURCES)


class Pretrained(torch.nn.Module):
    """One of NAMES, in fp32 and eval mode. `model` is the transformers model inside it."""

    def __init__(self, name):
        super().__init__()
        self.source = SOURCES[name]
        auto_class = getattr(transformers, self.source.auto_class)
        whole = auto_class.from_pretrained(self.source.repository, dtype=torch.float32)
        self.model = whole.get_submodule(self.source.part)
        self.input_names = list(self.example_inputs())
        self.output_name = self.source.output_name
        self.eval()

    def forward(self, *inputs):
        """Takes tensors in the order of `input_names`."""
        named = dict(zip(self.input_names, inputs, strict=True))
        return getattr(self.model(**named, **self.source.settings), self.output_name)

    def example_inputs(self, batch=2, length=19, seed=0):
        """By name, in the order of `input_names`. Only text has a choice of length."""
        return self.source.make_inputs(self.model.config, batch, length, torch.Generator().manual_seed(seed))

    @property
    def dynamic_axes(self):
        """The names of each input's free axes."""
        axes = {0: "batch", 1: "length"} if "input_ids" in self.input_names else {0: "batch"}
        return {name: dict(axes) for name in self.input_names}

    def export(self, path, **options):
        """Writes an ONNX file with the dynamic axes. The options are `torch.onnx.export`'s."""
        torch.onnx.export(
            self,
            tuple(self.example_inputs().values()),
            path,
            input_names=self.input_names,
            output_names=[self.output_name],
            dynamic_shapes=(tuple(self.dynamic_axes.values()),),
            verbose=False,
            **options,
        )


def published_minilm_onnx():
    """Xenova's export of all-MiniLM-L6-v2. Its inputs and output are named as that model's are here."""
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
