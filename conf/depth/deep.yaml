# @package _global_
depth: 32
