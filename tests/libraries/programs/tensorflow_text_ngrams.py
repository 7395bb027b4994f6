"""Sentences are split, joined into pairs and padded with TensorFlow Text."""

import tensorflow as tf
import tensorflow_text as text

tokenizer = text.WhitespaceTokenizer()


@tf.function
def pairs(sentences):
    words = tokenizer.tokenize(text.case_fold_utf8(sentences))
    joined = text.ngrams(words, 2, reduction_type=text.Reduction.STRING_JOIN)
    return joined.to_tensor(), text.pad_model_inputs(tf.strings.length(words), 4)


def run():
    return [pairs(tf.constant(["The red fox", last])) for last in ("runs", "runs far off")]
