"""A model outside Python: C, an FMU, CasADi and python-control, all from its traced step."""
