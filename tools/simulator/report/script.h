/* script.h: this folder's .js files, which draw the report from results_json(). */
#pragma once

extern const char report_script[];
