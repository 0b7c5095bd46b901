"""A run's model folder, with transformers as the oracle."""

import math

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2LMHeadModel
from vitrail_cli import CONTEXT, metrics, report


@pytest.fixture(scope="module")
def model(trained):
    loaded, problems = AutoModelForCausalLM.from_pretrained(trained / "model", output_loading_info=True)
    assert isinstance(loaded, GPT2LMHeadModel)
    assert not any(problems.values())
    return loaded.requires_grad_(False)


@pytest.fixture(scope="module")
def tokenizer(trained):
    return AutoTokenizer.from_pretrained(trained / "model")


def mean_loss(model, text):
    tokens = torch.tensor(list(text))
    windows = zip(tokens[:-1].split(CONTEXT), tokens[1:].split(CONTEXT), strict=True)
    loss = torch.nn.CrossEntropyLoss(reduction="sum")
    total = sum(loss(model(inputs[None]).logits[0], targets).item() for inputs, targets in windows)
    return total / (len(text) - 1)


def test_token_ids_are_bytes(tokenizer):
    text = " a  b .\r\n<|endoftext|>🙂" + "".join(map(chr, [*range(0x800), *range(0x800, 0xD800, 0x400)]))
    assert len(tokenizer) == 256
    assert tokenizer(text)["input_ids"] == list(text.encode())
    assert tokenizer.decode(list(text.encode())) == text


def test_greedy_text_agrees(trained, model, tokenizer):
    expected = model.generate(**tokenizer("li", return_tensors="pt"), max_length=CONTEXT, do_sample=False)[0]
    ours = report("generate", trained, "--prompt", "li", "--tokens", CONTEXT - 2, "--temperature", 0)
    assert ours["token_ids"] == expected[2:].tolist()
    assert ours["text"] == tokenizer.decode(expected)


def test_beyond_the_context_the_window_slides(trained, model):
    prompt = "light passes through the col"
    tokens = list(prompt.encode())
    for _ in range(30):
        tokens.append(model(torch.tensor([tokens[-CONTEXT:]])).logits[0, -1].argmax().item())
    ours = report("generate", trained, "--prompt", prompt, "--tokens", 30, "--temperature", 0)
    assert ours["token_ids"] == tokens[-30:]


def test_validation_loss_agrees(corpus, trained, model):
    text = corpus.read_bytes()
    assert metrics(trained)[-1]["val_loss"] == pytest.approx(
        mean_loss(model, text[len(text) * 9 // 10 :]), rel=1e-5
    )


@pytest.mark.parametrize("size", [2, CONTEXT + 1, 300])
def test_eval_agrees_on_unlikely_text(trained, model, tmp_path, size):
    text = bytes(7 * position % 256 for position in range(size))
    (tmp_path / "text").write_bytes(text)
    result = report("eval", trained, "--data", tmp_path / "text")
    assert result["tokens"] == size - 1
    assert result["loss"] == pytest.approx(mean_loss(model, text), rel=1e-5)
    assert result["perplexity"] == pytest.approx(math.exp(result["loss"]))


def test_a_folder_saved_again_by_transformers_loads(corpus, trained, model, tokenizer, tmp_path):
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert report("eval", tmp_path, "--data", corpus) == report("eval", trained, "--data", corpus)
