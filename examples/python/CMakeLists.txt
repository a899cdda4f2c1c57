add_subdirectory(../libgcoll libgcoll)
