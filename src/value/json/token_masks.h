/* token_masks.h: checks that JSON's tokens are well formed, and that each may follow the one before it.
 * An atom is a number or a word. Only index_kernels.c includes this. */
#pragma once

#include "value/json/sideways.h"

/* Zeroed at the start of a document. */
typedef struct token_check {
    lanes spaces, beyond_ascii; /* in any group; not the spaces that follow a closer */
    bool ends_in_string;

    /* What each test found in the group before. */
    lanes atoms, digits, signs, first_minuses, first_zeros, fraction, scalar, closer, string, separator;
    lanes word_starts, t, r, u, f, a, l, n, fals, word_ends;
} token_check;

SIDEWAYS lanes decimal_digits(const sideways_text *text) {
    return with_high_bits(text, '0') & ~(text->planes[3] & (text->planes[2] | text->planes[1]));
}

/* Each check gives its faults. A word's first four letters are checked at the fourth. */
SIDEWAYS lanes check_words(token_check *last, const sideways_text *text, lanes atoms, lanes starts) {
    lanes e = spelling(text, 'e'), l = spelling(text, 'l'), u = spelling(text, 'u');
    lanes after_l = later(l, 1, &last->l), last_u = last->u;
    lanes ends =
        later(spelling(text, 't'), 3, &last->t) & later(spelling(text, 'r'), 2, &last->r) & later(u, 1, &last_u) & e;
    ends |= later(spelling(text, 'n'), 3, &last->n) & later(u, 2, &last->u) & after_l & l;
    lanes fals = later(spelling(text, 'f'), 3, &last->f) & later(spelling(text, 'a'), 2, &last->a) & after_l &
                 spelling(text, 's');
    lanes fifths = later(fals, 1, &last->fals);
    return (later(starts, 3, &last->word_starts) & ~(ends | fals)) | (fifths & ~e) |
           (later(ends | fifths, 1, &last->word_ends) & atoms);
}

SIDEWAYS lanes check_atoms(token_check *last, const sideways_text *text, lanes atoms, lanes starts, lanes *exponents) {
    lanes digits = decimal_digits(text);
    lanes minuses = spelling(text, '-'), points = spelling(text, '.'), others = atoms & ~(digits | minuses | points);
    lanes after_digit = later(digits, 1, &last->digits);
    lanes faults = (points | minuses) & (after_digit ^ points);
    faults |= points & next_beyond(points, digits, &last->fraction);
    faults |= later(minuses | points, 1, &last->signs) & ~digits;
    lanes leads = starts | later(minuses & starts, 1, &last->first_minuses);
    faults |= later(spelling(text, '0') & leads, 1, &last->first_zeros) & digits;
    *exponents = others & after_digit;
    return faults | check_words(last, text, atoms, others & starts);
}

/* The bytes with an odd number of quotes at or before them: an opening quote is in its string. */
SIDEWAYS lanes within_quotes(token_check *last, lanes quotes) {
    for (int shift = 1; shift < STRIDE_BYTES; shift *= 2)
        quotes ^= quotes << shift;
    unsigned odd = _mm512_movepi64_mask((__m512i)quotes);
    odd = odd << 1 | last->ends_in_string;
    for (int shift = 1; shift <= GROUP_STRIDES; shift *= 2)
        odd ^= odd << shift;
    last->ends_in_string = odd >> GROUP_STRIDES & 1;
    return quotes ^ (lanes)_mm512_movm_epi64((__mmask8)odd);
}

/* `quotes` are those that are not escaped. `*marked` gets the brackets, colons and commas, and `*exponents` whatever
 * else follows a digit in an atom, which is left to the caller. */
SIDEWAYS lanes check_tokens(token_check *last, sideways_text *text, lanes quotes, lanes *marked, lanes *exponents) {
    lanes in_string = within_quotes(last, quotes), outside = text->present & ~(in_string | quotes);
    lanes controls = text->searched & ~(text->planes[6] | text->planes[5]);
    last->beyond_ascii |= text->present & ~text->searched;
    text->searched &= outside;
    lanes spaces = spelling(text, ' ') | spelling(text, '\n') | spelling(text, '\r') | spelling(text, '\t');
    lanes colons = spelling(text, ':'), commas = spelling(text, ',');
    lanes openers = spelling(text, '[') | spelling(text, '{'), closers = spelling(text, ']') | spelling(text, '}');
    *marked = colons | commas | openers | closers;
    lanes atoms = outside & ~(spaces | *marked);
    lanes atom_starts = atoms & ~later(atoms, 1, &last->atoms), string_ends = quotes & ~in_string;
    lanes after_scalar = next_beyond(string_ends | atoms, spaces, &last->scalar);
    lanes after_closer = next_beyond(closers, spaces, &last->closer), after_value = after_scalar | after_closer;
    /* An opener may follow a closer, as it does between documents. Within one, the marks then fail to nest. */
    lanes faults =
        (((quotes & in_string) | atom_starts) & after_value) | (openers & after_scalar) | (commas & ~after_value);
    faults |= controls & in_string;
    faults |= colons & ~next_beyond(string_ends, spaces, &last->string);
    faults |= closers & next_beyond(colons | commas, spaces, &last->separator);
    faults |= (lanes)(spaces == UINT64_MAX) | (lanes)(atoms == UINT64_MAX); /* too long a run, though it may be valid */
    last->spaces |= spaces & after_closer;
    return faults | check_atoms(last, text, atoms, atom_starts, exponents);
}

/* Whether the last group ends too soon for a word in it to have been checked. */
SIDEWAYS bool ends_within_word(const token_check *last) {
    return last->word_starts[GROUP_STRIDES - 1] >> (STRIDE_BYTES - 3) != 0;
}

enum { UNIT_ESCAPE_BYTES = 6 };

/* Zeroed at the start of a document. It need only see the groups that have a backslash, and those that follow them. */
typedef struct escape_check {
    bool has_any, is_pending;
    lanes backslashes, even_runs, odd_runs, units[4], surrogates, high_surrogates;
} escape_check;

/* The digits of \uXXXX, and the pairing of surrogates, which is checked at their second digits. */
SIDEWAYS lanes check_units(escape_check *last, const sideways_text *text, lanes letters_u) {
    const lanes *bits = text->planes;
    lanes letters = text->searched & bits[6] & ~bits[4] & ~bits[3] & ~with_low_bits(text, 0) & ~with_low_bits(text, 7);
    lanes digits = decimal_digits(text), places[4], faults = {0};
    for (int i = 0; i < 4; i++) {
        places[i] = later(letters_u, i + 1, &last->units[i]);
        faults |= places[i] & ~(digits | letters);
    }
    lanes after_d = later(places[0] & letters & with_low_bits(text, 'd'), 1, &last->surrogates);
    lanes a_or_b = letters & (with_low_bits(text, 'a') | with_low_bits(text, 'b'));
    lanes high = after_d & ((digits & bits[3]) | a_or_b), low = after_d & letters & ~a_or_b;
    return faults | (later(high, UNIT_ESCAPE_BYTES, &last->high_surrogates) ^ low);
}

/* Takes the escaped quotes out of `*quotes`. A run of backslashes escapes the next byte if its length is odd. */
SIDEWAYS lanes check_escapes(escape_check *last, const sideways_text *text, lanes backslashes, lanes *quotes) {
    const uint64_t even = 0x5555555555555555;
    lanes starts = backslashes & ~later(backslashes, 1, &last->backslashes);
    lanes from_even = next_beyond(starts & even, backslashes, &last->even_runs);
    lanes from_odd = next_beyond(starts & ~even, backslashes, &last->odd_runs);
    lanes escaped = ((from_even & ~even) | (from_odd & even)) & ~backslashes, u = spelling(text, 'u');
    lanes allowed = *quotes | u | spelling(text, '/') | spelling(text, 'b') | spelling(text, 'f') |
                    spelling(text, 'n') | spelling(text, 'r') | spelling(text, 't');
    *quotes &= ~escaped;
    last->has_any = true;
    last->is_pending = any_bit(backslashes);
    return (escaped & ~allowed) | (lanes)(backslashes == UINT64_MAX) | check_units(last, text, escaped & u);
}

/* Whether the last group ends too soon for a high surrogate in it to have met its partner. */
SIDEWAYS bool ends_within_pair(const escape_check *last) {
    return last->high_surrogates[GROUP_STRIDES - 1] >> (STRIDE_BYTES - UNIT_ESCAPE_BYTES) != 0;
}
