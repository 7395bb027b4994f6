"""The loops of `loops.py` as JAX has them: the gradient of a scan, compiled."""

import jax
import jax.numpy as jnp
import numpy as np


def layered(kernels, inputs):
    def step(states, x):
        new_states = []
        for kernel, state in zip(kernels, states, strict=True):
            x = jnp.tanh(jnp.concatenate([x, state], 1) @ kernel)
            new_states.append(x)
        return new_states, new_states

    _, outputs = jax.lax.scan(step, [jnp.zeros(inputs.shape[1:]) for _ in kernels], inputs)
    return sum(jnp.mean(steps**2) for steps in outputs)


def gated(kernels, inputs):
    def step(state, x):
        update, candidate = jnp.split(jnp.concatenate([x, state], 1) @ kernels[0], 2, 1)
        update = jax.nn.sigmoid(update)
        state = update * state + (1 - update) * jnp.tanh(candidate)
        return state, state

    return jnp.mean(jax.lax.scan(step, jnp.zeros(inputs.shape[1:]), inputs)[1] ** 2)


def with_gradient(loss_of, kernels, inputs):
    step = jax.jit(jax.value_and_grad(loss_of))
    kernels, inputs = [jnp.asarray(np.asarray(k)) for k in kernels], jnp.asarray(np.asarray(inputs))
    return lambda: jax.block_until_ready(step(kernels, inputs))
