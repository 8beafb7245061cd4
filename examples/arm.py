"""Novelty search on a plain function, as an experiment of your own.

A network bends a jointed arm. Rewarding only new hand positions finds the whole of its reach.

    manyways run arm:Arm --set joints=12
"""

import numpy as np

import manyways as mw


def arm(bends):
    """The joints of arms of length 1, from bends between 0 and 1."""
    links = np.exp(1j * np.cumsum((bends - 0.5) * 2, axis=-1)) / bends.shape[-1]
    joints = np.cumsum(np.insert(links, 0, 0, axis=-1), axis=-1)
    return np.stack([joints.real, joints.imag], axis=-1)


class ArmSettings(mw.SearchRunSettings):
    joints: int = mw.setting(8, "Joints in the arm.", 1, 100)
    novelty: float = mw.SearchRunSettings.inherit("novelty", 1.0)


class Arm(mw.SearchExperiment):
    settings_type = ArmSettings

    def new_search(self):
        return self.settings.search(inputs=1, outputs=1, seed=self.settings.seed)

    def pose(self, networks):
        along = np.linspace(-1, 1, self.settings.joints)[:, None]
        return arm(networks(along)[:, :, 0])

    def evaluate(self, networks):
        hands = self.pose(networks)[:, -1]
        return -hands[:, 0], hands  # the score is how far behind itself the arm reaches

    def hand_out(self, folder):
        roster = self.search.roster(12, quality=0)
        for number, network in enumerate(roster):
            network.save(folder / f"controllers/arm-{number}.json")
        shapes = [
            mw.Shape("path", joints, width=0.01) for joints in self.pose(mw.Networks.of(roster))
        ]
        gallery = mw.Gallery("Arms that differ most", {"": [mw.Scene((-1, -1, 1, 1), shapes)]})
        result = {"reach": self.search.best_score}
        return mw.Outcome(result, f"Found {len(roster)} poses.", [gallery, *self.curves])


if __name__ == "__main__":
    print(mw.run(Arm, generations=30).message)
