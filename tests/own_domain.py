"""A user's experiment on the bare protocol, which can be told to fail."""

import os

import numpy as np

import manyways as mw


class WalkSettings(mw.RunSettings):
    generations: int = mw.setting(20, "The length of the run.", 1)
    drift: float = mw.setting(0.0, "The mean step.")
    label: str = mw.setting("walk", "A name, which must stay text.")
    raise_on: int = mw.setting(-1, "A seed that raises.")
    crash_on: int = mw.setting(-1, "A seed that kills its process.")


class Walk(mw.Experiment):
    settings_type = WalkSettings

    def setup(self):
        self.rng, self.place = np.random.default_rng(self.settings.seed), 0.0

    def step(self):
        if self.settings.seed == self.settings.raise_on:
            raise ZeroDivisionError("as asked")
        if self.settings.seed == self.settings.crash_on:
            os._exit(1)
        self.place += self.rng.normal(self.settings.drift)
        return {self.settings.label: self.place}

    def state(self):
        return {"rng": self.rng.bit_generator.state, "place": self.place}

    def restore(self, state):
        self.rng.bit_generator.state, self.place = state["rng"], state["place"]

    def hand_out(self, folder):
        label = self.settings.label
        scene = mw.Scene(
            (0, 0, 1, 1), [mw.Shape("text", [0.5, 0.5], width=0.05, text=label)], label
        )
        exhibits = [
            mw.Gallery(label, {label: [scene], "": [scene]}, label),
            mw.Table(label, [label], [[label]], label),
        ]
        return mw.Outcome({"place": self.place, label: label}, label, exhibits)
