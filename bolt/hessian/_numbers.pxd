"""The shortest wire form of each number. Each function writes at `out` and returns the end."""

from libc.math cimport fabs, isinf, signbit
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    LONGEST_NUMBER = 9


cdef inline uint8_t* tagged(uint8_t* out, int tag, uint64_t bits, int size) noexcept:
    cdef int index
    out[0] = tag
    if size == 8:  # Spelt out, so that the compiler makes one swap and one store of it.
        out[1], out[2], out[3], out[4] = bits >> 56, bits >> 48, bits >> 40, bits >> 32
        out[5], out[6], out[7], out[8] = bits >> 24, bits >> 16, bits >> 8, bits
    elif size == 4:
        out[1], out[2], out[3], out[4] = bits >> 24, bits >> 16, bits >> 8, bits
    else:
        for index in range(size):
            out[size - index] = bits >> 8 * index
    return out + 1 + size


cdef inline uint8_t* int_form(uint8_t* out, int32_t value) noexcept:
    if -16 <= value <= 47:
        return tagged(out, 0x90 + value, 0, 0)
    if -2048 <= value <= 2047:
        return tagged(out, 0xc8 + (value >> 8), value, 1)
    if -262144 <= value <= 262143:
        return tagged(out, 0xd4 + (value >> 16), value, 2)
    return tagged(out, b"I", value, 4)


cdef inline uint8_t* long_form(uint8_t* out, int64_t value, int dialect) noexcept:
    if -8 <= value <= 15:
        return tagged(out, 0xe0 + value, 0, 0)
    if -2048 <= value <= 2047:
        return tagged(out, 0xf8 + (value >> 8), value, 1)
    if -262144 <= value <= 262143:
        return tagged(out, 0x3c + (value >> 16), value, 2)
    if value == <int32_t>value:
        return tagged(out, 0x77 if dialect == 3 else 0x59, value, 4)
    return tagged(out, b"L", value, 8)


cdef inline uint8_t* double_form(uint8_t* out, double value, int dialect) noexcept:
    cdef int whole, zero_tag = 0x67 if dialect == 3 else 0x5b
    cdef float narrow
    cdef uint32_t narrow_bits
    cdef uint64_t bits
    # Every short form would lose the sign of -0.0.
    if value != 0 or not signbit(value):
        if -32768 <= value <= 32767 and value == <int>value:
            whole = <int>value
            if whole == 0 or whole == 1:
                return tagged(out, zero_tag + whole, 0, 0)
            if -128 <= whole <= 127:
                return tagged(out, zero_tag + 2, whole, 1)
            return tagged(out, zero_tag + 3, whole, 2)
        if dialect == 3:
            if (fabs(value) <= 3.4028234663852886e38 or isinf(value)) and <float>value == value:
                narrow = <float>value
                memcpy(&narrow_bits, &narrow, 4)
                return tagged(out, 0x6b, narrow_bits, 4)
        elif fabs(value) <= 2147483.647 and 0.001 * <int32_t>(value * 1000) == value:
            return tagged(out, 0x5f, <int32_t>(value * 1000), 4)
    memcpy(&bits, &value, 8)
    return tagged(out, b"D", bits, 8)
