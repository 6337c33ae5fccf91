/* Rejection-inversion: a point is drawn under the curve 1 / x^exponent. The curve is convex, so the
 * area from n - 1/2 to n + 1/2 is at least n's weight; a point in the little that is over is drawn
 * again. */
#include "tools/simulator/inputs/zipf.h"

#include <math.h>

/* Under the curve, from 1 to x. */
static double area_up_to(double x, double exponent)
{
    double power = 1 - exponent;
    return power == 0 ? log(x) : expm1(power * log(x)) / power;
}

static double end_of_area(double area, double exponent)
{
    double power = 1 - exponent;
    return exp(power == 0 ? area : log1p(power * area) / power);
}

int64_t zipf_draw(GRand *random, int64_t count, double exponent)
{
    double least = area_up_to(1.5, exponent) - 1;
    double most = area_up_to((double)count + 0.5, exponent);
    for (;;) {
        double area = g_rand_double_range(random, least, most);
        double n = fmax(1, fmin(round(end_of_area(area, exponent)), (double)count));
        if (area >= area_up_to(n + 0.5, exponent) - pow(n, -exponent))
            return (int64_t)n;
    }
}
