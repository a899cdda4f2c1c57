gcoll_program(example-allreduce allreduce.c)
gcoll_program(example-own-transport own_transport.c)
