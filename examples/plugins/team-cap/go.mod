module example.com/team-cap

go 1.27

require scoria.sh/scoria v0.0.0

// `scoria plugin build` keeps this copy of the SDK up to date.
replace scoria.sh/scoria => ./.scoria/sdk
