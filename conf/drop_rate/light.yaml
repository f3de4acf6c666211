# @package _global_
drop_rate: 0.2
