# @package _global_
# The backbone alone.
