# @package _global_
depth: 4
