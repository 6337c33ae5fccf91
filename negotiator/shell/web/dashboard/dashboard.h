/* dashboard.h: this folder's .js and .css files, which draw the pool from the JSON API. */
#pragma once

extern const char dashboard_script[];
extern const char dashboard_style[];
