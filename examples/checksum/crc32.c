/* CRC-32 four bytes at a time, with tables, against its definition. docs/cli.md has the command. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t shift_out_byte(uint32_t crc) {
    for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
}

uint32_t crc32_bitwise(uint32_t crc, const uint8_t *data, size_t length) {
    crc = ~crc;
    for (size_t i = 0; i < length; i++)
        crc = shift_out_byte(crc ^ data[i]);
    return ~crc;
}

static uint32_t table[4][256];

static void fill_tables(void) {
    for (int byte = 0; byte < 256; byte++)
        table[0][byte] = shift_out_byte(byte);
    for (int slice = 1; slice < 4; slice++)
        for (int byte = 0; byte < 256; byte++)
            table[slice][byte] = table[0][table[slice - 1][byte] & 255] ^ table[slice - 1][byte] >> 8;
}

uint32_t crc32_sliced(uint32_t crc, const uint8_t *data, size_t length) {
    if (!table[0][1])
        fill_tables();
    crc = ~crc;
    for (; length && (uintptr_t)data % 4; length--)
        crc = table[0][(crc ^ *data++) & 255] ^ crc >> 8;
    for (uint32_t word; length >= 4; length -= 4, data += 4) {
        memcpy(&word, data, 4);
        crc ^= word;
        crc =
            table[3][crc & 255] ^ table[2][crc >> 8 & 255] ^ table[1][crc >> 16 & 255] ^ table[0][crc >> 24];
    }
    while (length--)
        crc = table[0][(crc ^ *data++) & 255] ^ crc >> 8;
    return ~crc;
}
