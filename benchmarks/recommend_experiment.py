"""How often an experiment names a winner in a simulated shop: with identical arms, and with a real lift.

python -m benchmarks.recommend_experiment
"""

from statistics import median

from rig.simulated_shop import run_experiment


def main() -> None:
    print("| Lift | Traffic | Users | Experiments | `new` wins | `main` wins | Median users | Covered | Naive test |")
    for lift, traffic, users, runs in ((0.0, 0.5, 10_000, 200), (0.1, 0.5, 20_000, 40), (0.0, 0.1, 10_000, 100)):
        outcomes = [run_experiment(seed, lift, users, traffic) for seed in range(runs)]
        winners, needed, covered, naive = zip(*outcomes, strict=True)
        shape = f"| {lift:.0%} | {traffic:.0%} | {users:,} | {runs} | {winners.count('new')} | {winners.count('main')}"
        print(f"{shape} | {median(needed):,.0f} | {sum(covered)} | {sum(naive)} |", flush=True)


if __name__ == "__main__":
    main()
