_target_: toys.Moody
hidden: 8
