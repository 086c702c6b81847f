"""Process models: lags in series, with a gain and a dead time."""
