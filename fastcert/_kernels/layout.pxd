"""The constraints as the searches hold them: `fastcert.bounds.layout.Layout`, as pointers."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

ctypedef fused slack_t:
    int16_t
    int32_t

cdef struct Layout:
    Py_ssize_t n_members, n_constraints, n_samples
    const uint8_t* columns
    const int32_t* rhs
    const int64_t* starts
    const uint8_t* opens
    const int64_t* weight
    const int64_t* move_starts
    const int32_t* move_members


cdef inline Layout unpack(layout) except *:
    cdef const uint8_t[:, ::1] columns = layout.columns
    cdef const uint8_t[::1] opens = layout.opens
    cdef const int32_t[::1] rhs = layout.rhs, move_members = layout.move_members
    cdef const int64_t[::1] starts = layout.starts, weight = layout.weight, move_starts = layout.move_starts
    return Layout(
        columns.shape[0], columns.shape[1], weight.shape[0],
        &columns[0, 0], &rhs[0], &starts[0], &opens[0], &weight[0], &move_starts[0], &move_members[0],
    )


cdef inline void shift(const Layout* layout, slack_t* slack, Py_ssize_t member, int sign) noexcept nogil:
    """Take control of a member, or with a negative sign release it."""
    cdef Py_ssize_t k, n = layout.n_constraints
    cdef const uint8_t* gain = layout.columns + member * n
    for k in range(n):
        slack[k] += gain[k] if sign > 0 else -gain[k]


cdef inline void make_move(const Layout* layout, int32_t* slack, int32_t* held, Py_ssize_t move, int sign) noexcept nogil:
    """Make or undo a move. `held` counts the moves that control each member."""
    cdef Py_ssize_t j, member
    for j in range(layout.move_starts[move], layout.move_starts[move + 1]):
        member = layout.move_members[j]
        held[member] += sign
        if held[member] == (sign > 0):
            shift(layout, slack, member, sign)


cdef inline bint is_met(const Layout* layout, const slack_t* slack, Py_ssize_t sample) noexcept nogil:
    cdef uint8_t met = 0, clause = 1
    cdef Py_ssize_t k
    for k in range(layout.starts[sample], layout.starts[sample + 1]):
        clause &= slack[k] >= 0
        met |= clause & layout.opens[k + 1]
        clause |= layout.opens[k + 1]
    return met


cdef inline int64_t count_met(const Layout* layout, const int32_t* slack) noexcept nogil:
    cdef int64_t count = 0
    cdef Py_ssize_t sample
    for sample in range(layout.n_samples):
        count += layout.weight[sample] * is_met(layout, slack, sample)
    return count
