"""The compiler: lanes and their operations, random streams, the cache, threads and the GPU."""
