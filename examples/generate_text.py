"""Continues a sentence with the pretrained distilgpt2, eagerly and under `inscope.enable()`.

    pip install "transformers<5" tf-keras
    python examples/generate_text.py "The best way to learn a language is"

The first run downloads the model, 350 MB, from Hugging Face.
"""

import sys
import time

import huggingface_hub
import safetensors.numpy
import tensorflow as tf
import transformers
from transformers.modeling_tf_pytorch_utils import load_pytorch_state_dict_in_tf2_model

import inscope

MODEL = "distilbert/distilgpt2"


def load_model():
    """The weights are in PyTorch's layout, which `from_pretrained` cannot read in 4.57."""
    config = transformers.AutoConfig.from_pretrained(MODEL)
    weights = safetensors.numpy.load_file(
        huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    )
    model = transformers.TFAutoModelForCausalLM.from_config(config)
    return load_pytorch_state_dict_in_tf2_model(model, weights)


def main(prompt="The best way to learn a language is"):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = load_model()
    inputs = tokenizer(prompt, return_tensors="tf")

    def continue_with(generate):
        start = time.perf_counter()
        tokens = generate(**inputs, max_new_tokens=12, pad_token_id=tokenizer.eos_token_id)
        text = tokenizer.decode(tokens[0], skip_special_tokens=True)
        return f"{text!r} in {time.perf_counter() - start:.1f} s"

    print("eager:     ", continue_with(model.generate))
    with inscope.enable(strict=True):
        generate = tf.function(model.generate)
        print("first call:", continue_with(generate))
        print("warm call: ", continue_with(generate))


if __name__ == "__main__":
    main(*sys.argv[1:2])
