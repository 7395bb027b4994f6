"""Particle objects with vector operators bounce inside a tensor loop."""

import dataclasses

import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class Vec:
    x: float
    y: float

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __rmul__(self, k):
        return Vec(k * self.x, k * self.y)


@dataclasses.dataclass
class Particle:
    at: Vec
    speed: Vec
    bounces: int = 0


@tf.function
def simulate(particles, gravity, n):
    for _ in tf.range(n):
        for p in particles:
            p.speed += 0.1 * Vec(0.0, gravity)
            p.at += 0.1 * p.speed
            if p.at.y < 0.0:
                p.speed = Vec(p.speed.x, -p.speed.y)
                p.bounces += 1


def run():
    particles = [Particle(Vec(0.0, 0.3), Vec(1.0, 0.0)), Particle(Vec(0.0, 1.0), Vec(0.0, -2.0))]
    for n in (4, 0, 9):
        simulate(particles, tf.constant(-9.8), tf.constant(n))
    return [dataclasses.asdict(p) for p in particles]
