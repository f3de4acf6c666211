# @package _global_
method:
  _target_: dropedge_lab.methods.dropmessage.DropMessage
  message_rate: 0.5
space:
  method.message_rate: choice(0.15, 0.3, 0.5, 0.7, 0.9)
