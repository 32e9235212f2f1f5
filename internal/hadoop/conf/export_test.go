package conf

var FindDir = findDir
