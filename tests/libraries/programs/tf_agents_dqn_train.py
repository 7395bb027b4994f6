"""A DQN agent trains on a fixed batch, and its greedy policy acts, both compiled."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
from tf_agents.agents.dqn import dqn_agent
from tf_agents.networks import q_network
from tf_agents.specs import tensor_spec
from tf_agents.trajectories import time_step, trajectory
from tf_agents.utils import common


def fix(variables, scale=0.2):
    for i, v in enumerate(variables):
        v.assign(scale * tf.random.stateless_normal(v.shape, [i, 7], dtype=v.dtype))


def run():
    seen, actions = tf.TensorSpec([3]), tensor_spec.BoundedTensorSpec([], tf.int32, 0, 1)
    net = q_network.QNetwork(seen, actions, fc_layer_params=(4,))
    net.create_variables()
    agent = dqn_agent.DqnAgent(
        time_step.time_step_spec(seen), actions, net, tf.keras.optimizers.SGD(0.05)
    )
    fix(net.variables)
    agent.initialize()
    observations, ones = tf.random.stateless_normal([4, 2, 3], [1, 2]), tf.ones([4, 2], tf.int32)
    batch = trajectory.Trajectory(
        ones, observations, ones, (), ones, tf.ones([4, 2]), tf.fill([4, 2], 0.9)
    )
    train, act = common.function(agent.train), common.function(agent.policy.action)
    losses = [train(batch).loss for _ in range(4)]
    return losses, [act(time_step.restart(observations[:, k], 4)).action for k in range(2)]
