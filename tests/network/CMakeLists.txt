# Real clients and servers through the gate, in the private network of support/rig.h.
stile_add_e2e_test(clients_test.c)
stile_add_e2e_test(protocols_test.c)
stile_add_e2e_test(recipes_test.c)
stile_add_e2e_test(servers_test.c)
