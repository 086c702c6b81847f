"""Trials that are not independent: how often a claim about new trials is made and false.

Usage: python benchmarks/independence.py

The plant is x⁺ = 0.8x + g·u + noise of 0.02, in 200 trials of 30 rows. A new trial has a new
subject's or day's g, or the g at which the drift ended.
"""

import warnings
from collections import Counter

import numpy as np

import dynsrm

warnings.simplefilter("ignore", UserWarning)
REPEATS, TRIALS, FRESH, ROWS, GAIN, NOISE = 200, 200, 2000, 30, 0.5, 0.02
KINDS = ("trajectory_error", "rollout_tube", "capped_risk", "sequential_risk")


def blocks(count: int):
    def gains(rng):
        spread = GAIN * (1 + 0.1 * rng.normal(size=count + FRESH))
        return np.repeat(spread[:count], TRIALS // count), spread[count:]

    return gains


def drift(share: float):
    return lambda rng: (
        GAIN * np.linspace(1, 1 + share, TRIALS),
        np.full(FRESH, GAIN * (1 + share)),
    )


def trials(rng, gains):
    inputs, states = rng.normal(size=(2, len(gains), ROWS, 1))
    for time in range(1, ROWS):
        states[:, time] = NOISE * states[:, time] + means(states, inputs, gains, time - 1)
    return states, inputs


def means(states, inputs, gains, time):
    return 0.8 * states[:, time] + gains[:, None] * inputs[:, time]


def false_claims(rng, result, data, gains, fresh):
    """The kinds whose claim is false, judged on fresh trials or by the noise's law."""
    model, claims = result.model, {claim["kind"]: claim for claim in result.certificates}
    if claim := claims.get("sequential_risk"):
        aside = np.isin(data[0][:, 0, 0], result.test.states[:, 0])
        expected = np.stack([means(*data, gains, time) for time in range(ROWS - 1)], axis=1)
        bias = (model.predict(*data)[:, 1:] - expected)[aside]
        losses = (bias + NOISE * rng.normal(size=(50, *bias.shape))) ** 2
        return ["sequential_risk"] * bool(np.minimum(losses, claim["cap"]).mean() > claim["value"])
    states, inputs = trials(rng, fresh)
    losses = ((model.predict(states, inputs) - states) ** 2)[:, 1:].mean(axis=(1, 2))
    error, tube, capped = (claims[kind] for kind in KINDS[:3])
    run = model.simulate(states[:, : tube["warmup"]], inputs)
    errors = np.abs(run - states)[:, tube["warmup"] :][:, : tube["horizon"]]
    false = (
        np.mean(losses <= error["value"]) < error["coverage"],
        (errors <= model.tube()).all(axis=(1, 2)).mean() < tube["coverage"],
        np.minimum(losses, capped["cap"]).mean() > capped["value"]
        or np.mean(losses > capped["cap"]) > capped["exceedance"],
    )
    return [kind for kind, wrong in zip(KINDS, false, strict=False) if wrong]


CASES = {
    "independent": (drift(0), {}),
    "5 subjects": (blocks(5), {}),
    "10 days": (blocks(10), {}),
    "drift of 20%": (drift(0.2), {}),
    "drift of 2%": (drift(0.02), {}),
    "10 days, with groups": (blocks(10), {"groups": np.arange(TRIALS) // 20}),
}

if __name__ == "__main__":
    for name, (draw, settings) in CASES.items():
        rng, made, false = np.random.default_rng(0), Counter(), Counter()
        for seed in range(REPEATS):
            gains, fresh = draw(rng)
            data = trials(rng, gains)
            result = dynsrm.identify(
                *data, classes={"family": "linear"}, loss="squared", seed=seed, **settings
            )
            made.update(claim["kind"] for claim in result.certificates)
            false.update(false_claims(rng, result, data, gains, fresh))
        print(name, *(f"{k}: {false[k]} false of {made[k]}" for k in KINDS), sep="; ", flush=True)
