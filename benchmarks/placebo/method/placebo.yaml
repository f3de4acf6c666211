method:
  _target_: placebo.Placebo
