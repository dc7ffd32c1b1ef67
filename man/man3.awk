# SPDX-License-Identifier: MIT
# Writes a manual page into `folder` for each call of gpuev.h, from the comment above it. That has a
# summary, a description, paragraphs from "Returns" on, and perhaps one that begins with "Since".
# Calls that follow one comment share its text, each under its own name.

# Marks up a line of prose, and notes the other calls that it mentions.
function prose(text,    out, word) {
    while (match(text, /gpuev_[a-z_]+\(\)|GPUEV_[A-Z_]+/)) {
        word = substr(text, RSTART, RLENGTH)
        out = out substr(text, 1, RSTART - 1) "\\fB" word "\\fR"
        text = substr(text, RSTART + RLENGTH)
        if (sub(/\(\)$/, "", word) && !index(related, " " word " "))
            related = related ".BR " word " (3),\n"
    }
    return out text
}

# Short lines, as mandoc's style asks.
function fold(text,    words, count, i, line, out) {
    count = split(text, words, " ")
    for (i = 1; i <= count; i++) {
        if (line != "" && length(line words[i]) > 72) {
            out = out line "\n"
            line = ""
        }
        line = line (line == "" ? "" : " ") words[i]
    }
    return out line "\n"
}

function write_page(name,    file) {
    file = folder "/" name ".3"
    sub(/\.$/, "", summary)
    printf ".TH %s 3 %s gpuev\n.nh\n.ad l\n", toupper(name), date >file
    printf ".SH NAME\n%s \\- %s\n", names, tolower(substr(summary, 1, 1)) substr(summary, 2) >file
    printf ".SH SYNOPSIS\n.B #include <gpuev.h>\n%s", synopsis >file
    if (synopsis ~ /\.B void gpuev/)
        part["RETURN VALUE"] = "It returns nothing, and cannot fail.\n"
    if (part["RETURN VALUE"] == "") {
        print "man3.awk: no paragraph on " name " begins with \"Returns\"" >"/dev/stderr"
        exit 1
    }
    printf ".SH DESCRIPTION\n%s.SH RETURN VALUE\n%s", part["DESCRIPTION"], part["RETURN VALUE"] >file
    printf ".SH HISTORY\n%s", part["HISTORY"] ? part["HISTORY"] : "Since 0.1.0.\n" >file
    printf ".SH SEE ALSO\n%s.BR gpuev (7)\n", related >file
    close(file)
}

/^\/\*\*$/ { in_comment = 1; summary = related = prototype = names = synopsis = ""; section = "DESCRIPTION"; split("", part); next }
in_comment && /^ \*\/$/ { in_comment = 0; in_prototype = 1; next }
in_comment && summary == "" { summary = substr($0, 4); next }
in_comment && /^ \*$/ { opens_paragraph = 1; next }
in_comment && opens_paragraph {
    if (/^ \* Returns /)
        section = "RETURN VALUE"
    else if (/^ \* Since [0-9]/)
        section = "HISTORY"
    if (part[section] != "")
        part[section] = part[section] ".PP\n"
    opens_paragraph = 0
}
in_comment { part[section] = part[section] fold(prose(substr($0, 4))) }
in_prototype && /^$/ {
    count = split(names, name_list, ", ")
    for (n = 1; n <= count; n++)
        write_page(name_list[n])
    in_prototype = 0
}
in_prototype { prototype = prototype $0 }
in_prototype && /;$/ {
    match(prototype, /gpuev_[a-z_]+\(/)
    names = names (names == "" ? "" : ", ") substr(prototype, RSTART, RLENGTH - 1)
    sub(/^GPUEV_[A-Z]+ /, "", prototype)
    gsub(/  +/, " ", prototype)
    synopsis = synopsis ".PP\n.B " prototype "\n"
    prototype = ""
}
