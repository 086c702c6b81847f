# Public recordings. Paths are relative to the folder of data that accuracy.py is given.
experiments:
  # Wigren and Schoukens, 2013.
  silverbox_multisine: &silverbox
    data: {file: silverbox/SNLS80mV.csv, states: [V2], inputs: [V1], rows: [40650, 105712]}
    test_data: {rows: [105712, 127400]}
    feedthrough: true
    warmup: 50
  silverbox_arrow:
    <<: *silverbox
    test_data: {rows: [100, 40575]}

  # Schoukens, Mattsson, Wigren and Noël; CC BY-SA 4.0.
  cascaded_tanks:
    data: {file: cascaded_tanks/dataBenchmark.csv, states: [yEst], inputs: [uEst], dt: 4}
    test_data: {states: [yVal], inputs: [uVal]}
    warmup: 50

  # Schoukens, Suykens and Ljung, 2009.
  wiener_hammerstein:
    data: {file: wiener_hammerstein/WienerHammerBenchMark.mat, states: [yBenchMark], inputs: [uBenchMark], rows: [5200, 105200]}
    test_data: {rows: [105200, 184000]}
    warmup: 50

  # Kaheman, Fasel, Bramburger, Strom, Kutz and Brunton, 2022; MIT licence.
  single_pendulum:
    data: {file: single_pendulum/SinglePendulumDataForParameterEstimation.mat, variable: Y_id, dt: 0.001, every: 10}
    test_data: {variable: Y_vad}

  # Williams, UCI data set 175.
  char_trajectories:
    data: {file: char_trajectories/trajectories_train.mat, variable: xtrain, dt: 0.005}

  # helonayala/sysid; Unlicense.
  quarter_drone:
    data: {file: quarter_drone/dados_14_drone.csv, states: [angulo_deg], inputs: [u_pct], time: tempo_ms}
    warmup: 20

  # Ljung, DaISy.
  daisy_dryer:
    data: {file: daisy_dryer/dryer.dat, states: [1], inputs: [0], dt: 0.08}
    test_share: 0.5
    warmup: 10

  # Hudson's Bay Company.
  lynx_hare:
    data: {file: lynx_hare/hudson-bay-lynx-hare.csv, states: [Lynx, Hare], time: Year}
