"""Native code: arrays in, arrays out, no GIL, no policy. `simd.pxd` lets it use the host's vector width."""
