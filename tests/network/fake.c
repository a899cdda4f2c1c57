/* A libucp.so.0 that has only its version, 1.MINOR. */
void ucp_get_version(unsigned *major, unsigned *minor, unsigned *release)
{
    *major = 1;
    *minor = MINOR;
    *release = 0;
}
