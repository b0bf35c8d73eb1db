"""Systems to learn a policy for. Each runs many episodes at once, one in each row of an array."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from tailrace.offline.policy.comparisons import Floats

Policy = Callable[[Floats], Floats]
"""Takes a row of observations for each episode, and gives a row of action values for each."""


class Simulator(ABC):
    """An episode's first column is 1 while it runs. The next ones are what a policy sees, as named in `observed`."""

    observed: tuple[str, ...]
    actions: Floats
    """A row for each action."""
    horizon: int
    """The length of an episode when a policy is scored."""
    metric: str
    higher_is_better: bool

    @abstractmethod
    def start(self, count: int, random: Generator) -> Floats: ...

    @abstractmethod
    def step(self, episodes: Floats, actions: Floats, random: Generator) -> Floats:
        """Advance episodes that are all still running."""

    @abstractmethod
    def outcome(self, episodes: Floats) -> Floats:
        """Give each finished episode's value of `metric`."""

    def prefer(self, first: Floats, second: Floats) -> Floats:
        """Give 1 where the first episode ended better, -1 where the second did, and otherwise 0."""
        return np.sign(self.outcome(first) - self.outcome(second)) * (1 if self.higher_is_better else -1)

    def sample(self, count: int, random: Generator) -> Floats:
        """Draw the states in which actions are compared."""
        return self.start(count, random)

    def observe(self, episodes: Floats) -> Floats:
        return episodes[:, 1 : 1 + len(self.observed)]

    def random_policy(self, random: Generator) -> Policy:
        return lambda seen: random.choice(self.actions, len(seen))

    def run(self, episodes: Floats, policy: Policy, steps: int, random: Generator) -> Floats:
        episodes = episodes.copy()
        for _ in range(steps):
            if not (running := np.flatnonzero(episodes[:, 0])).size:
                break
            current = episodes[running]
            episodes[running] = self.step(current, policy(self.observe(current)), random)
        return episodes

    def score(self, policy: Policy, count: int, seed: int) -> float:
        """Give the mean outcome of `count` episodes."""
        random = np.random.default_rng(seed)
        return float(self.outcome(self.run(self.start(count, random), policy, self.horizon, random)).mean())


class Pendulum(Simulator):
    """An inverted pendulum on a cart, pushed by one of 17 noisy forces every 0.1 s. It fails once it is level."""

    observed = ("angle", "angular velocity")
    actions = np.linspace(-10, 10, 17, dtype=np.float64)[:, None]
    horizon = 1000
    metric = "steps balanced, of 1,000"
    higher_is_better = True

    def start(self, count: int, random: Generator) -> Floats:
        return np.column_stack([np.ones(count), random.uniform(-0.05, 0.05, (count, 2)), np.zeros(count)])

    def sample(self, count: int, random: Generator) -> Floats:
        """Go twice as far from upright as episodes start, out to states that no force can save."""
        return self.start(count, random) * [1, 2, 2, 1]

    def step(self, episodes: Floats, actions: Floats, random: Generator) -> Floats:
        gravity, pole, cart, length, seconds = 9.81, 2.0, 8.0, 0.5, 0.1
        _, angle, speed, steps = episodes.T
        force, cosine = actions[:, 0] + random.uniform(-0.2, 0.2, len(angle)), np.cos(angle)
        push = (pole * length * speed**2 * np.sin(2 * angle) / 2 + cosine * force) / (pole + cart)
        acceleration = (gravity * np.sin(angle) - push) / (4 * length / 3 - pole * length * cosine**2 / (pole + cart))
        angle, speed = angle + seconds * speed, speed + seconds * acceleration
        upright = np.abs(angle) < np.pi / 2
        return np.column_stack([upright, angle, speed, steps + upright])

    def outcome(self, episodes: Floats) -> Floats:
        return episodes[:, 3]


class Therapy(Simulator):
    """The paper's toy model of six monthly doses, which shrink a tumour and add toxicity. Both can kill.

    Survival is preferred to death. One survivor is preferred to another only if neither peak toxicity nor final
    tumour size is worse.
    """

    observed = ("tumour size", "toxicity")
    actions = np.array([[0.1], [0.4], [0.7], [1.0]])
    horizon = 6
    metric = "death rate"
    higher_is_better = False
    _PEAK, _DEAD = 5, 7

    def start(self, count: int, random: Generator) -> Floats:
        size, toxicity = random.uniform(0, 2, (2, count))
        return np.column_stack([np.ones(count), size, toxicity, size, toxicity, toxicity, np.zeros((count, 2))])

    def sample(self, count: int, random: Generator) -> Floats:
        """Draw patients in every month of a treatment with random doses."""
        policy = self.random_policy(random)
        met = np.vstack([self.run(self.start(count, random), policy, month, random) for month in range(self.horizon)])
        return random.choice(met[met[:, 0] > 0], count, replace=False)

    def step(self, episodes: Floats, actions: Floats, random: Generator) -> Floats:
        _, size, toxicity, first_size, first_toxicity, peak, month, _ = episodes.T
        effect = 1.2 * (actions[:, 0] - 0.5)
        growth = (0.15 * np.maximum(toxicity, first_toxicity) - effect) * (size > 0)
        toxicity = np.maximum(toxicity + 0.1 * np.maximum(size, first_size) + effect, 0)
        size, peak = np.maximum(size + growth, 0), np.maximum(peak, toxicity)
        dead = random.random(len(size)) > np.exp(-np.exp(-4 + (size + toxicity) / 2))
        running = ~dead & (month + 1 < self.horizon)
        return np.column_stack([running, size, toxicity, first_size, first_toxicity, peak, month + 1, dead])

    def outcome(self, episodes: Floats) -> Floats:
        return episodes[:, self._DEAD]

    def prefer(self, first: Floats, second: Floats) -> Floats:
        dominance = np.sign(np.sign(second - first)[:, [1, self._PEAK]].sum(axis=1))
        return np.where(self.outcome(first) + self.outcome(second), super().prefer(first, second), dominance)
