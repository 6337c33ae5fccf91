/* page.h: a web page in one piece, which may load nothing and run no script but its own.
 *
 * The page draws itself. Its script is the plots in this folder followed by the caller's, as one
 * module: each file names what it takes in a `global` comment and what it gives in `exported`. */
#pragma once

/* This folder's .css and .js files. */
extern const char web_style[];
extern const char web_script[];

struct web_page {
    const char *title;
    const char *script; /* ours, never a user's */
    const char *json;   /* valid JSON, whatever its strings hold; the script calls pageData() */
    const char *style;  /* more than this folder's; or NULL */
};

/* A page whose `json` is NULL is a live one: its script may ask the page's own server for data.
 * The page states its Content-Security-Policy itself; a server repeats it. The caller frees it. */
char *web_page_policy(const struct web_page *page);

/* The caller frees it. */
char *web_page_html(const struct web_page *page);
