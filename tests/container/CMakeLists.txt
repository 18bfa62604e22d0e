# The image of examples/container has no libraries, so it needs the static stile.
if(link_statically)
    stile_add_e2e_test(podman_test.c)
endif()
