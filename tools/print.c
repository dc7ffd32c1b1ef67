/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdio.h>

/* The length of the well-formed UTF-8 character at the start of `text`, or 0. */
static int character_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = *text < 0x80 ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    unsigned value = *text & (0xffu >> length);

    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text[i] & 0x3fu);
    }
    return value < least[length] || value > 0x10ffff || value >> 11 == 0xd800 >> 11 ? 0 : length;
}

/* A path or a name may hold any bytes, which must break neither the JSON nor a terminal. */
static void print_escaped(const char *string, bool json)
{
    for (const unsigned char *text = (const unsigned char *)string; *text;) {
        int length = character_length(text);

        if (length == 0)
            fputs(json ? "\\ufffd" : "?", stdout);
        else if (*text < ' ' || *text == 0x7f)
            printf(json ? "\\u%04x" : "\\x%02x", *text);
        else
            printf("%s%.*s", json && (*text == '"' || *text == '\\') ? "\\" : "", length, text);
        text += length ? length : 1;
    }
}

static void print_line(const char *label, const char *text)
{
    if (!text || !*text)
        return;
    printf("%-10s", label);
    print_escaped(text, false);
    putchar('\n');
}

/* Gives the name of the lowest feature in the set, and takes it out. */
static const char *take_feature(unsigned *features)
{
    unsigned lowest = *features & (0 - *features);

    *features -= lowest;
    return gpuev_feature_name(lowest);
}

void print_text(const struct report *report)
{
    char text[32];

    print_line("state:", gpuev_state_name(report->state));
    print_line("cause:", report->cause);
    print_line("remedy:", report->remedy);
    print_line("driver:", report->path);
    if (report->vendor == GPUEV_HIP)
        snprintf(text, sizeof text, "HIP %d.%d", report->version / 10000000,
                 report->version / 100000 % 100);
    else
        snprintf(text, sizeof text, "CUDA %d.%d", report->version / 1000,
                 report->version % 1000 / 10);
    print_line("version:", report->version ? text : NULL);
    for (int i = 0; i < report->device_count; i++) {
        const struct device *device = &report->devices[i];

        snprintf(text, sizeof text, "device %d: ", i);
        print_line(text, device->name);
        for (unsigned left = device->lacks; left;)
            print_line("lacks:", take_feature(&left));
        if (report->tested)
            print_line("selftest:", *device->problem ? device->problem : "passed");
    }
    for (unsigned left = report->missing; left;)
        print_line("missing:", take_feature(&left));
    if (report->hip) {
        printf("hip:      %s%s", gpuev_state_name(report->hip->state),
               *report->hip->cause ? ": " : "");
        print_escaped(report->hip->cause, false);
        putchar('\n');
    }
}

static void print_string(const char *before, const char *text)
{
    printf("%s%s", before, text ? "\"" : "null");
    if (text) {
        print_escaped(text, true);
        putchar('"');
    }
}

static void print_features(const char *before, unsigned features)
{
    printf("%s[", before);
    for (const char *comma = ""; features; comma = ", ")
        print_string(comma, take_feature(&features));
    putchar(']');
}

void print_json(const struct report *report)
{
    print_string("{\n  \"version\": ", gpuev_version());
    print_string(",\n  \"state\": ", gpuev_state_name(report->state));
    print_string(",\n  \"cause\": ", report->cause);
    print_string(",\n  \"remedy\": ", *report->remedy ? report->remedy : NULL);
    printf(",\n  \"driver_code\": %d", report->driver_code);
    print_string(",\n  \"driver_path\": ", report->path);
    printf(",\n  \"driver_version\": %d,\n  \"devices\": [", report->version);
    for (int i = 0; i < report->device_count; i++) {
        const struct device *device = &report->devices[i];
        const char *outcome = *device->problem ? "failed" : "passed";

        printf("%s\n    {\"ordinal\": %d", i ? "," : "", i);
        print_string(", \"name\": ", device->name);
        print_string(", \"selftest\": ", report->tested ? outcome : NULL);
        print_string(", \"error\": ", *device->problem ? device->problem : NULL);
        print_features(", \"missing_features\": ", device->lacks | report->missing);
        printf("}%s", i == report->device_count - 1 ? "\n  " : "");
    }
    print_features("],\n  \"missing_features\": ", report->missing);
    if (report->hip) {
        print_string(",\n  \"hip\": {\"state\": ", gpuev_state_name(report->hip->state));
        print_string(", \"cause\": ", *report->hip->cause ? report->hip->cause : NULL);
        print_string(", \"remedy\": ", *report->hip->remedy ? report->hip->remedy : NULL);
        putchar('}');
    }
    printf("\n}\n");
}
