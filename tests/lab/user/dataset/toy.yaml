_target_: toys.blocks
