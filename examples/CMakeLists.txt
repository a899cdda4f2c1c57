gcoll_program(example-allreduce allreduce.c)
gcoll_program(example-device-buffers device_buffers.c)
gcoll_program(example-own-transport own_transport.c)
