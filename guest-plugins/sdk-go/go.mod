module scoria.sh/scoria

go 1.27
