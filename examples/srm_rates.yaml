# Risk and SRM error against the number of trajectories N.
experiments:
  risk_by_n:
    data: {system: double_pendulum, trajectories: 140}
    test_data: {trajectories: 2000}
    state_bound: 2.26
    select: srm
    classes: [{family: gaussian_kernel, gamma: [0.1, 1, 5], norm: 20}]
    sweep: {trajectories: [20, 40, 80, 160], seed: [0, 1]}
