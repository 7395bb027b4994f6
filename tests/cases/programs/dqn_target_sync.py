"""A Q-learner decays epsilon, samples a replay list by tensor indices and syncs a target."""

import tensorflow as tf

MAX_TRACES = 14


class Agent:
    def __init__(self):
        self.q, self.target = tf.Variable(tf.eye(3, 2)), tf.zeros([3, 2])
        self.random = tf.random.Generator.from_seed(2)
        self.epsilon, self.steps, self.state, self.memory = 1.0, 0, tf.constant(0), []

    @tf.function
    def act_and_learn(self):
        if self.random.uniform([]) < self.epsilon:
            action = self.random.uniform([], 0, 2, tf.int32)
        else:
            action = tf.argmax(self.q[self.state], output_type=tf.int32)
        following = (self.state + action + 1) % 3
        self.memory.append((self.state, action, tf.cast(following == 2, tf.float32), following))
        self.state, self.epsilon = following, max(0.1, self.epsilon * 0.9)
        if len(self.memory) >= 4:
            for index in self.random.uniform([2], 0, len(self.memory), tf.int32):
                s, a, r, n = self.memory[index]
                error = r + 0.9 * tf.reduce_max(self.target[n]) - self.q[s, a]
                self.q.scatter_nd_add([[s, a]], [0.5 * error])
        self.steps += 1
        if self.steps % 5 == 0:
            self.target = tf.identity(self.q)
        return action


def run():
    agent = Agent()
    return [agent.act_and_learn() for _ in range(35)], agent.q, agent.target, agent.epsilon
