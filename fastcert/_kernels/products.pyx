"""Products of a matrix of small whole numbers with vectors, by the method of Four Russians.

A byte codes a few adjacent entries of a line as the digits of one number. A table holds the sum of vectors
that each code stands for, so one look-up does the work of up to five multiplications.
"""

from libc.stdint cimport int64_t, uint8_t

from fastcert._kernels.lanes cimport LANES, add, assign, clear, combine
from fastcert._kernels.simd cimport cloned

cdef enum:
    N_TABLES = 8
    TABLE = 256 * LANES

TABLES = N_TABLES


def encode(const uint8_t[:, ::1] padded, Py_ssize_t first, uint8_t[:, :, ::1] codes, uint8_t base, int digits):
    cdef uint8_t code[N_TABLES]
    cdef const uint8_t* entries
    cdef Py_ssize_t block, line, table, digit
    with nogil:
        for block in range(codes.shape[0]):
            for line in range(padded.shape[0]):
                entries = &padded[line, block * N_TABLES * digits]
                for table in range(N_TABLES):
                    code[table] = 0
                for digit in range(digits):
                    for table in range(N_TABLES):
                        code[table] = code[table] * base + entries[digit * N_TABLES + table]
                for table in range(N_TABLES):
                    codes[block, first + line, table] = code[table]


cdef inline Py_ssize_t column_of(Py_ssize_t block, Py_ssize_t table, Py_ssize_t digit, int digits) noexcept nogil:
    """The column behind a digit, counted from the least significant."""
    return ((block + 1) * digits - 1 - digit) * N_TABLES + table


cdef cloned look_up(
    const uint8_t[:, :, ::1] codes,
    int base,
    int digits,
    const int64_t[::1] lines,
    const float[:, ::1] x,
    Py_ssize_t left,
    float[:, ::1] out,
    float* tables,
) noexcept nogil:
    cdef float vector[LANES]
    cdef float* sums = tables + N_TABLES * TABLE
    cdef float* own
    cdef const uint8_t* coded
    cdef Py_ssize_t block, table, digit, column, code, step, at
    clear(sums, lines.shape[0] * LANES)
    for block in range(codes.shape[0]):
        for table in range(N_TABLES):
            own, step = tables + table * TABLE, 1
            clear(own, LANES)
            for digit in range(digits):
                column = column_of(block, table, digit, digits)
                if column < x.shape[0]:
                    assign(vector, 1, &x[column, left], LANES)
                else:
                    clear(vector, LANES)
                for code in range(step, step * base):
                    combine(own + code * LANES, own + (code - step) * LANES, 1, vector, LANES)
                step *= base
        for at in range(lines.shape[0]):
            coded = &codes[block, lines[at], 0]
            assign(vector, 1, sums + at * LANES, LANES)
            for table in range(N_TABLES):
                add(vector, 1, tables + table * TABLE + coded[table] * LANES, LANES)
            assign(sums + at * LANES, 1, vector, LANES)
    for at in range(lines.shape[0]):
        assign(&out[lines[at], left], 1, sums + at * LANES, LANES)


cdef cloned deal_out(
    const uint8_t[:, :, ::1] codes,
    int base,
    int digits,
    const int64_t[::1] lines,
    const float[:, ::1] y,
    Py_ssize_t left,
    float[:, ::1] out,
    float* tables,
) noexcept nogil:
    """The steps of `look_up`, backwards."""
    cdef float vector[LANES]
    cdef float* terms = tables + N_TABLES * TABLE
    cdef float* own
    cdef const uint8_t* coded
    cdef Py_ssize_t block, table, digit, column, code, step, at, n_codes = 1
    for digit in range(digits):
        n_codes *= base
    for at in range(lines.shape[0]):
        assign(terms + at * LANES, 1, &y[lines[at], left], LANES)
    for block in range(codes.shape[0]):
        clear(tables, N_TABLES * TABLE)
        for at in range(lines.shape[0]):
            coded = &codes[block, lines[at], 0]
            assign(vector, 1, terms + at * LANES, LANES)
            for table in range(N_TABLES):
                add(tables + table * TABLE + coded[table] * LANES, 1, vector, LANES)
        for table in range(N_TABLES):
            own, step = tables + table * TABLE, n_codes
            for digit in range(digits - 1, -1, -1):
                step //= base
                clear(vector, LANES)
                for code in range(step * base - 1, step - 1, -1):
                    add(vector, 1, own + code * LANES, LANES)
                    add(own + (code - step) * LANES, 1, own + code * LANES, LANES)
                column = column_of(block, table, digit, digits)
                if column < out.shape[0]:
                    assign(&out[column, left], 1, vector, LANES)


def multiply(
    const uint8_t[:, :, ::1] codes,
    int base,
    int digits,
    const int64_t[::1] lines,
    const float[:, ::1] x,
    Py_ssize_t part,
    float[:, ::1] out,
    float[:, ::1] tables,
    bint transposed=False,
):
    with nogil:
        if transposed:
            deal_out(codes, base, digits, lines, x, part * LANES, out, &tables[0, 0])
        else:
            look_up(codes, base, digits, lines, x, part * LANES, out, &tables[0, 0])
